"""The rules of the manual that a program can hold."""

import re

import pytest

from tests.docs.pages import PAGES

# In characters. A cell of prose wraps, so it needs no more width than WRAPPED.
SCREEN, WRAPPED, LONGEST_CELL, FIRST_SCREEN = 110, 30, 200, 1000
REFERENCE = ('api', 'components')
MOST_WORDS = 19_000


def each_page(but=()):
    pages = [page for page in PAGES if page.stem not in but]
    return pytest.mark.parametrize('page', pages, ids=lambda page: page.stem)


def as_read(page):
    """Without the addresses of links, and the marks of bold type and code."""
    text = re.sub(r'!?\[([^]]*)\]\([^)]*\)', r'\1', page.read_text('utf-8'))
    return re.sub(r'\*\*|(?<!`)`(?!`)', '', text)


def tables(page):
    for table in re.findall(r'(?:^\|.*\n)+', as_read(page), re.M):
        header, _, *rows = table.splitlines()
        yield [[cell.strip() for cell in row.split('|')[1:-1]] for row in (header, *rows)]


@each_page()
def test_no_table_holds_a_figure_against_a_goal(page):
    for header, *_ in tables(page):
        assert not {'Target', 'Aim', 'Met'} & set(header)


@each_page()
def test_no_table_is_wider_than_a_screen(page):
    for table in tables(page):
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        assert sum(min(width, WRAPPED) + 3 for width in widths) <= SCREEN, table[0]
        assert max(widths) <= LONGEST_CELL, table[0]


@each_page(but=REFERENCE)
def test_a_page_opens_with_something_to_run(page):
    assert re.search(r'^```(bash|python)$', as_read(page)[:FIRST_SCREEN], re.M)


@each_page(but=['results'])
def test_a_topic_leaves_its_figures_to_the_page_for_them(page):
    assert page.stem == 'README' or not re.search(r'^#+ Measured', as_read(page), re.M)
    assert not re.search(r'^tools/benchmark', as_read(page), re.M)


def test_the_manual_stays_short():
    pages = [page for page in PAGES if page.stem not in REFERENCE]
    assert sum(len(page.read_text('utf-8').split()) for page in pages) <= MOST_WORDS
