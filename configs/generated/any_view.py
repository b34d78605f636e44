# The any-view recipe on the closed loop's corpus: frontal video in, and filmed side views to test.
_base_ = '../small/any_view_graph.py'

generated_corpus = dict(
    size=224,
    train=dict(side_share=0),
    dev=dict(sentences=12),
    test=dict(sentences=40),
)
test_dataloader = dict(dataset=dict(split='test'))
