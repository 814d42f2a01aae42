---
- name: Read the database password, making it if there is none
  weft.hpc.secret:
    path: "{{ __slurmdbd_plan.password_path }}"
    kind: password
  no_log: true
  register: __slurmdbd_kept
  when: not __slurmdbd_plan.given_password and not __slurmdbd_plan.keeps_password

- name: Read the password of the site's own database
  weft.hpc.slurmdbd_password:
    config_dir: "{{ __slurmdbd_plan.conf | dirname }}"
  no_log: true
  register: __slurmdbd_theirs
  when: not __slurmdbd_plan.given_password and __slurmdbd_plan.keeps_password

- name: Create the accounting database and its user
  weft.hpc.slurm_database:
    name: "{{ __slurmdbd_host.mariadb.database }}"
    user: "{{ __slurmdbd_host.mariadb.user }}"
    password_base64: "{{ __slurmdbd_password }}"
  register: __slurmdbd_database
  when: __slurmdbd_host.mariadb is mapping

- name: Run slurmdbd
  weft.hpc.daemon:
    name: "{{ __slurmdbd_plan.service }}"
    files: "{{ [__slurmdbd_conf] + __slurmdbd_plan.files }}"
    directories: "{{ __slurmdbd_plan.directories }}"
    reload: "{{ __slurmdbd_plan.reload }}"
    probe: [env, "SLURM_CONF={{ __slurmdbd_plan.probe_conf }}", sacctmgr, --noheader, show, cluster]
    log_file: "{{ __slurmdbd_plan.log or omit }}"
    hints: "{{ __slurmdbd_hints }}"
    timeout: 90
  environment: "{{ lookup('weft.hpc.plan', 'cluster').environment }}"

- name: Revoke the database password that slurmdbd no longer uses
  weft.hpc.slurm_database:
    name: "{{ __slurmdbd_host.mariadb.database }}"
    user: "{{ __slurmdbd_host.mariadb.user }}"
    password_base64: "{{ __slurmdbd_password }}"
    revoke: true
  when: __slurmdbd_database.revocable | default(false)
