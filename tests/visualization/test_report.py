import csv

import pytest

from mmslr.cli.main import main
from mmslr.evaluation.predictions import write_predictions
from mmslr.evaluation.wer import Transcript
from tests.serving.clients import wait_until
from tests.visualization.browser import CHROMIUM, browse

SCRIPT = '</script><script>window.ran=1</script>'
PICTURE = '"><img/src=x/onerror=window.ran=1>'
SENTENCES = [
    ('a2', 'HEUTE REGEN NORD', 'HEUTE REGEN NORD', 'Front', 'Ana'),
    ('a10', 'HEUTE REGEN NORD', 'HEUTE <script> NORD', 'R45', 'Ana'),
    ('=1+1', f'{SCRIPT} SONNE', 'SONNE', 'Front', PICTURE),
    ('c', '@SUM REGEN', f'{PICTURE} @SUM <script>', 'R45', PICTURE),
]
SHOWN = """[...document.querySelectorAll('#sentences tbody tr')]
    .filter((row) => row.offsetHeight).map((row) => row.cells[0].innerText)"""


@pytest.fixture
def run(tmp_path):
    transcripts = [
        Transcript(name, (*signed.split(),), (*found.split(),), view, signer=signer)
        for name, signed, found, view, signer in SENTENCES
    ]
    write_predictions(tmp_path, transcripts, 'plain')
    assert main(['report', str(tmp_path), '--table', str(tmp_path / 'sentences.csv')]) == 0
    return tmp_path


def test_users_text_stays_text(run):
    page = (run / 'report.html').read_text('utf-8')
    assert page.count('<script>') == 1 and '<img' not in page and '&lt;script&gt;' in page
    table = (run / 'sentences.csv').read_text('utf-8')
    assert table[0] == '\ufeff', 'Excel needs the mark to read UTF-8'
    rows = list(csv.DictReader(table[1:].splitlines()))
    assert (rows[2]['id'], rows[2]['deletions'], rows[2]['protocol']) == ("'=1+1", '1', 'plain')
    assert rows[3]['reference'] == "'@SUM REGEN"


def test_a_run_with_nothing_to_report_is_a_clear_error(tmp_path, capsys):
    assert main(['report', str(tmp_path)]) == 2
    assert 'Run `mmslr test`' in capsys.readouterr().err
    write_predictions(tmp_path, [Transcript('a', (), ('A',))], 'plain')
    assert main(['report', str(tmp_path)]) == 2
    assert 'no reference glosses' in capsys.readouterr().err


@pytest.mark.skipif(not CHROMIUM, reason='needs chromium on the PATH')
def test_the_page_in_a_real_browser(run):
    with browse(run / 'profile') as page:
        page.open(run / 'report.html')

        def texts(selector):
            return page.run(f'[...document.querySelectorAll("{selector}")].map((e) => e.innerText)')

        def after(selector, change='e.click()'):
            page.run(
                f'{{ const e = document.querySelector("{selector}"); {change};'
                'e.dispatchEvent(new Event("input", {bubbles: true})) }'
            )
            return page.run(SHOWN)

        def colour(selector):
            return page.run(f'getComputedStyle(document.querySelector("{selector}")).color')

        assert texts('#wer') == ['WER 40.00%']
        assert texts('.groups td:nth-child(-n+2)') == [
            'Front', '20.00', 'R45', '60.00', PICTURE, '75.00', 'Ana', '16.67',
        ]  # fmt: skip
        assert texts('[data-kind=substitution] td') == ['REGEN', '<script>', '2', '3']
        assert texts('.deletion bdi') == [SCRIPT, '']
        assert colour('.substitution bdi:last-child') == 'rgb(196, 22, 28)'
        assert colour('.deletion bdi') == 'rgb(21, 87, 208)'

        assert after('#sentences th:nth-child(4) button') == ['c', '=1+1', 'a10', 'a2']
        assert after('#sentences th:nth-child(4) button') == ['a2', 'a10', '=1+1', 'c']
        assert after('#sentences th button') == ['=1+1', 'a2', 'a10', 'c']
        assert after('#errors-only') == ['=1+1', 'a10', 'c']
        assert after('[data-kind=substitution] td button') == ['a10', 'c']
        assert after('#filters label:nth-child(3) select', 'e.selectedIndex = 1') == ['c']
        assert after('#confusion') == ['=1+1', 'c']
        assert after('#search', 'e.value = "sonne"') == ['=1+1']
        assert texts('#shown') == ['1 of 4 sentences, WER 50.00%']

        assert page.run('[window.ran, document.scripts.length, document.images.length]') == [
            None,
            1,
            0,
        ]
        events = [event['method'] for event in page.events]
        assert events.count('Network.requestWillBeSent') == 1
        assert not {'Runtime.exceptionThrown', 'Log.entryAdded'} & set(events)


@pytest.mark.skipif(not CHROMIUM, reason='needs chromium on the PATH')
def test_a_search_takes_whole_glosses_and_back_restores_what_the_filters_say(tmp_path):
    rows = [('one', 'IX', 'IX', 'Ana'), ('two', 'IX-1P', 'GO', 'Ben'), ('six', 'GO', 'GO', 'Ben')]
    transcripts = [Transcript(name, (a,), (b,), signer=signer) for name, a, b, signer in rows]
    write_predictions(tmp_path, transcripts, 'plain')
    assert main(['report', str(tmp_path)]) == 0
    (tmp_path / 'other.html').write_text('Another page.')
    with browse(tmp_path / 'profile', '--disable-features=BackForwardCache') as page:
        page.open(tmp_path / 'report.html')

        def after(change):
            page.run(f'{change}; element("filters").dispatchEvent(new Event("input"))')
            return page.run(SHOWN)

        for typed, ids in {'IX': 'one', 'ix*': 'one two', 'tw': 'two', '': 'one two six'}.items():
            assert after(f'element("search").value = "{typed}"') == ids.split()
        assert after('groups.at(-1).value = "Ben"') == ['two', 'six']
        page.open(tmp_path / 'other.html')
        report = page.send('Page.getNavigationHistory')['entries'][-2]
        page.send('Page.navigateToHistoryEntry', entryId=report['id'])
        wait_until(lambda: page.run(SHOWN) == ['two', 'six'])
        assert page.run('groups.at(-1).value') == 'Ben'
        assert page.run('element("shown").textContent') == '2 of 3 sentences, WER 50.00%'
