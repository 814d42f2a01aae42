---
- name: Enable EPEL
  ansible.builtin.dnf:
    name: epel-release
  when: __slurm_install.epel

- name: Install the packages with dnf
  ansible.builtin.dnf:
    name: "{{ __slurm_install.packages }}"
    disablerepo: "{{ ['*'] if __slurm_install.offline else [] }}"
    enablerepo: "{{ ['weft-bundle'] if __slurm_install.offline else __slurm_install.crb }}"
    allow_downgrade: "{{ __slurm_install.pinned }}"
    lock_timeout: 600
