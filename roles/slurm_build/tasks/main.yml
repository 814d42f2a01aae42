---
- name: Build Slurm, unless these inputs have been built
  when: __slurm_build_plan is mapping
  block:
    - name: Install the compiler and the libraries
      ansible.builtin.import_tasks: tools.yml

    - name: Send the tarball to the builder
      ansible.builtin.copy:
        src: "{{ __slurm_build_plan.source }}"
        dest: "{{ __slurm_build_work.incoming }}/"
        mode: "0644"
        directory_mode: "0755"
      diff: false
      when: __slurm_build_is_file

    - name: Build and publish the packages
      weft.hpc.slurm_build:
        key: "{{ __slurm_build_plan.key }}"
        format: "{{ __slurm_build_plan.format }}"
        source: "{{ __slurm_build_tarball if __slurm_build_is_file else __slurm_build_plan.source }}"
        sha256: "{{ __slurm_build_plan.sha256 or omit }}"
        version: "{{ __slurm_build_plan.version }}"
        features: "{{ __slurm_build_plan.features }}"
        patches: "{{ __slurm_build_plan.patches }}"
        configure_options: "{{ __slurm_build_plan.configure_options }}"
        cflags: "{{ __slurm_build_plan.cflags or omit }}"
        rpm_macros: "{{ __slurm_build_plan.rpm_macros }}"
      register: __slurm_build_result

    - name: Say what was built, and which known traps were avoided
      ansible.builtin.debug:
        var: __slurm_build_result.details
      when: not ansible_check_mode
