---
- name: Say what a real run would do
  ansible.builtin.debug:
    msg: "Would gather {{ __slurm_build_work.gather.packages | join(', ') }} and all that they need"
  when: ansible_check_mode

- name: Gather the packages
  become: true
  when: not ansible_check_mode
  block:
    - name: Install the tools that sign a repository
      ansible.builtin.import_tasks: tools.yml

    - name: Download the packages with all that they need, and sign them
      weft.hpc.package_repository:
        state: gathered
        format: "{{ __slurm_build_work.gather.format }}"
        packages: "{{ __slurm_build_work.gather.packages }}"
        build: "{{ __slurm_build_work.gather.build or omit }}"
        details: "{{ __slurm_build_work.gather.details }}"
        enablerepo: "{{ __slurm_build_work.install.crb }}"
      register: __slurm_build_gathered

- name: Write the archive
  when: not ansible_check_mode
  block:
    - name: Bring the repository to the control node
      ansible.builtin.fetch:
        src: "{{ __slurm_build_gathered.path }}"
        dest: "{{ lookup('weft.hpc.plan', 'bundle').repositories[__slurm_build_work.label] }}"
        flat: true
      become: true
      # It goes to the run's temporary folder.
      changed_when: false

    - name: Put the repositories and this collection in one archive  # noqa: run-once[task]
      weft.hpc.bundle_archive:
        path: "{{ lookup('weft.hpc.plan', 'bundle').path }}"
        collection: "{{ lookup('weft.hpc.plan', 'bundle').collection }}"
        repositories: "{{ lookup('weft.hpc.plan', 'bundle').repositories }}"
      run_once: true
