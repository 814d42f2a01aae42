---
argument_specs:
  main:
    short_description: Return nodes to service
    description: Nodes that are out for different reasons are refused, until you say which reason to lift.
    options:
      resume_nodes:
        description: The nodes that C(resume.yml) resumes, as a Slurm host list or a list of those.
        type: raw
      resume_reason:
        description: Resume only those that are out for this reason.
        type: str
      resume_any_reason:
        description: Resume them all, whatever their reasons.
        type: bool
        default: false
