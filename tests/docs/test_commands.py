"""Each page's commands are run in order, as a reader would, on tiny stand-ins."""

import glob
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from mmslr.apis import load_config
from mmslr.apis.study import find_configs
from mmslr.cli.main import build_parser, main
from tests.docs.inputs import provide
from tests.docs.pages import ADDRESS, PAGES, blocks, commands, mmslr_arguments
from tests.docs.shrinking import run_small
from tests.serving.clients import LOOPBACK, serving
from tests.tiny import ROOT
from tools import benchmark, few_shot

# Here these are only checked against their options, since the test beside each runs its like.
RUN_ELSEWHERE = {
    r'^mmslr demo': 'study/test_demo.py::test_the_quick_demo_runs_offline_and_only_once',
    r'^mmslr doctor': 'research/test_doctor.py::test_it_trains_under_each_precision_alone',
    r'^mmslr download': 'tools/test_download.py::test_a_config_trains_after_its_server_is_gone',
    r'^mmslr study (tools/)?studies/(?!.*--print)': 'study/test_study.py::test_every_row_is_scored',
    r'^tools/measure_recognition': 'inference/test_measuring.py::test_the_tool_tells_a_repeat',
    r'^tools/measure_practice': 'enrolling/test_practice.py::test_generated_minimal_pairs_are',
    r'^tools/measure_annotating': 'annotation/test_measuring.py::test_real_signing_is_told',
    r'^tools/measure_search': 'annotation/test_search.py::test_the_measurement_counts_each',
    r'^tools/benchmark.py segment': 'speed/test_benchmarks.py::test_segment_runs_the_command',
    r'^tools/benchmark.py search': 'speed/test_benchmarks.py::test_search_runs_the_command',
    r'^tools/measure_enrolling': 'enrolling/test_real_signing.py::test_the_table_of_signs',
    r'^tools/benchmark.py (train|infer)': 'speed/test_benchmarks.py::test_it_prints',
    r'^tools/benchmark.py swin': 'isolated/test_swin.py::test_the_benchmark_runs',
    r'^tools/benchmark.py synthesis ': 'synthesis/test_benchmarks.py::test_speed_is_held',
    r'^tools/benchmark.py synthesis-cam': 'synthesis/test_real_clips.py::test_wrists_agree',
    r'--live \d': 'inference/test_live.py::test_a_camera_that_stops_is_reported',
    r'--live \w+://': 'inference/test_live.py::test_a_stream_on_loopback_gives_a_line',
    r'^sbatch': 'docs/test_commands.py::test_the_array_script_starts_each_printed_command',
}
# These run here in one process, and the test beside each has their launcher.
LAUNCHED = {
    r'^tools/dist_train': 'tools/test_distributed.py::test_one_command_trains_the_teacher',
    r'^tools/dist_test': 'tools/test_distributed.py::test_two_processes_count_an_odd_split',
    r'tools/slurm_': 'tools/test_plugin.py::test_slurm_scripts_pass',
    r'^(torchrun|srun)': 'synthesis/test_synthesize.py::test_the_last_shard_to_finish',
}
# These set up a machine, or belong to programs that mmslr does not install.
NOT_RUN = {'make', 'pip', 'source', 'git', 'cd', 'mim', 'tensorboard'}


def check_only(words):
    if arguments := mmslr_arguments(words):
        options = build_parser().parse_args(arguments)
        names = getattr(options, 'configs', ())
        in_checkout = [ROOT / name if name.startswith('tools/') else name for name in names]
        for config in find_configs(in_checkout).values() if names else ():
            assert load_config(config)
    elif words[0] == 'tools/benchmark.py':
        assert set(benchmark.build_parser().parse_args(words[1:]).names) <= set(benchmark.NAMES)
    elif words[0] == 'make':
        assert re.search(rf'^{words[1]}:', (ROOT / 'Makefile').read_text(), re.M)


def run_program(words):
    if words[0] == 'tools/few_shot.py':
        few_shot.main([*words[1:], '--signs', '2', '--draws', '1'])
    elif not shutil.which(words[0]):
        assert words[0] in ('curl', 'sctk'), words
        pytest.skip(f'needs {words[0]}')
    elif words[0] == 'curl':
        with serving('best.pth') as server:
            own = [word.replace(ADDRESS, f'{LOOPBACK}:{server.port}') for word in words]
            assert own != words and b'"DOCTOR"' in subprocess.check_output([*own, '--noproxy', '*'])
    else:
        assert words[0] == 'sctk', words
        subprocess.run(words, check=True, capture_output=True)


def write_times():
    return {path: path.stat().st_mtime_ns for path in Path().rglob('*') if path.is_file()}


def run_once(arguments, written):
    """A command that another page has run only gets the files that it wrote there."""
    if tuple(arguments) not in written:
        before = write_times()
        run_small(arguments)
        changed = write_times().items() - before.items()
        written[tuple(arguments)] = {path: path.read_bytes() for path, _ in changed}
        return
    for path, content in written[tuple(arguments)].items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@pytest.fixture(scope='module')
def written():
    return {}


@pytest.mark.parametrize('page', [p for p in PAGES if any(commands(p))], ids=lambda p: p.stem)
def test_the_commands_of_a_page(page, workspace, written):
    for typed in commands(page):
        line = ' '.join(typed)
        print('$', line)
        assert not typed[0].startswith('tools/') or (ROOT / typed[0]).is_file()
        if typed[0] in NOT_RUN or any(re.search(pattern, line) for pattern in RUN_ELSEWHERE):
            check_only(typed)
            continue
        provide(line)
        words = [os.path.expandvars(word) for word in typed]
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]
        arguments = mmslr_arguments(words)
        assert not words[0].startswith('tools/') or os.access(ROOT / words[0], os.X_OK)
        if arguments is None:
            run_program(words)
        elif arguments[0] == 'serve':
            with serving(*arguments[1:]) as server:
                assert '--host' in arguments or server.ask('GET', '/health')[0] == 200
        else:
            run_once(arguments, written)


def test_the_array_script_starts_each_printed_command(workspace, capsys):
    arguments = ['study', 'studies/pt14mv_table3', '--print-commands']
    provide(' '.join(arguments))
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    Path('commands.txt').write_text(printed)
    ((_, script),) = blocks('sh')
    task = {**os.environ, 'SLURM_JOB_ID': '1', 'SLURM_ARRAY_TASK_ID': '2'}
    echoing = 'srun() { printf "%s\\n" "$@"; }\n'
    started = subprocess.check_output(['bash', '-c', echoing + script], env=task, text=True)
    assert started.splitlines() == [*shlex.split(printed.splitlines()[1]), '--launcher', 'slurm']
    assert build_parser().parse_args(started.splitlines()[1:]).launcher == 'slurm'


@pytest.mark.parametrize('test', [*RUN_ELSEWHERE.values(), *LAUNCHED.values()])
def test_a_test_that_stands_for_a_command_exists(test):
    file, name = test.split('::')
    assert f'\ndef {name}' in (ROOT / 'tests' / file).read_text('utf-8')


def test_no_block_escapes_by_its_language():
    for page in PAGES:
        openings = re.findall(r'^```(.*)', page.read_text('utf-8'), re.M)[::2]
        assert set(openings) <= {'bash', 'python', 'sh', 'text', 'json'}, page.name
