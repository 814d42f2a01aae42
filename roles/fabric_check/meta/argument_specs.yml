---
argument_specs:
  main:
    short_description: Report the fabric's bad links
    description: Reads the fabric, joins it with the hosts' own checks, writes the report and fails on a fault.
    options:
      fabric_check_drain:
        description: Drain each node whose own cable or adapter is bad.
        type: bool
        default: false
      fabric_check_folder:
        description: The folder on the control node for C(fabric.json) and C(fabric.html).
        type: str
        default: fabric-report
      fabric_check_forget:
        description: Accept the cables as they are now, after removing or downgrading some on purpose.
        type: bool
        default: false
