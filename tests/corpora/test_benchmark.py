import json
import subprocess

from benchmarks import Options, manifest


def test_each_job_runs_on_both_sizes_and_the_ratio_is_of_their_costs(monkeypatch):
    run = subprocess.check_output

    def with_known_costs(command):
        """The real job, but a cost that grows as the square of its rows."""
        rows = int(command[-1].rpartition('/')[2])
        return json.dumps(dict.fromkeys(json.loads(run(command)), rows**2))

    monkeypatch.setattr(subprocess, 'check_output', with_known_costs)
    rows = {row['name']: row for row in manifest.run(Options(repeats=1, quick=True))}
    for job in ('prepare', 'load', 'score'):
        row = rows[f'manifest/{job}-time']
        assert (row['rows'], row['ratio'], row['met']) == ([100, 1000], 100, False)
