"""Jobs to lose: one that keeps launching steps on two nodes, one that waits, and one on record."""

from dataclasses import dataclass

from lab_site import eventually, sh

# `sleep` survives anything, so the steps are what shows harm. Each line has its start time.
LOOP = (
    "while :; do t=$(date +%s.%N); timeout 60 srun --overlap -N2 true && echo ok $t || echo failed $t; "
    "sleep 1; done"
)


@dataclass
class Workload:
    """`client` is a machine with Slurm's commands. The first of `nodes` runs the batch script."""

    client: str
    nodes: tuple
    running: str = ""
    since: str = ""

    def start(self):
        submit = "sbatch --parsable --no-requeue --mem=200M"
        # Earlier workloads stay on record, so each looks only at its own.
        self.since = sh(self.client, "sleep 1; date +%FT%T")
        sh(self.client, "srun --immediate=60 -J done true")
        loop = f"-J loop -N2 -w {','.join(self.nodes)} -o /var/tmp/steps.log --wrap '{LOOP}'"
        self.running = sh(self.client, f"{submit} {loop}")
        sh(self.client, f"{submit} -J later --begin=now+1day -o /dev/null --wrap true")
        eventually(
            lambda: sorted(row.split("|")[2] for row in self.record()), ["COMPLETED", "PENDING", "RUNNING"]
        )
        return self

    def queue(self):
        return sh(self.client, "squeue -h -n loop,later -S i -o '%i %T %N %V'").splitlines()

    def record(self):
        fields = "JobID,JobName,State,NodeList,Submit,Start"
        return sh(
            self.client, f"sacct -aXnP -S {self.since} -E now+2days --name=done,loop,later -o {fields}"
        ).splitlines()

    def snapshot(self):
        return self.queue(), self.record()

    def steps(self, outcome):
        """How many steps were `ok`, or have `failed`."""
        return int(sh(self.nodes[0], f"grep -c ^{outcome} /var/tmp/steps.log || true") or 0)

    def assert_as(self, before):
        """The jobs are what they were, and steps still start."""
        eventually(self.snapshot, before)
        done = self.steps("ok")
        eventually(lambda: self.steps("ok") > done, True, 90)

    def stop(self):
        sh(self.client, "scancel --name=loop; scancel --name=later")
        eventually(self.queue, [])
