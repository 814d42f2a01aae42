---
- name: Verify the cluster
  # Check mode has not made the changes that would be verified.
  when: not (ansible_check_mode and __verify_after_site and __verify_plan.changed)
  block:
    - name: Check the daemons and the nodes, and run a job
      weft.hpc.slurm_verify:
        nodes: "{{ __verify_plan.nodes }}"
        excused: "{{ __verify_plan.excused }}"
        submit_hosts: "{{ __verify_plan.submit_hosts }}"
        job: "{{ __verify_plan.changed or not __verify_after_site }}"
        resume: "{{ __verify_after_site and __verify_cluster.may_resume }}"
        accounting: "{{ __verify_cluster.accounting }}"
        timeout: "{{ __verify_cluster.verify_timeout }}"
        config_dir: "{{ __verify_cluster.config_dir }}"
      delegate_to: "{{ __verify_cluster.primary }}"
      environment: "{{ lookup('weft.hpc.plan', 'cluster').environment }}"
      register: __verify_result

    - name: Print the summary
      ansible.builtin.debug:
        msg: "{{ __verify_result.summary }}"
