import numpy as np
from PIL import Image

from mmslr.cli.main import main
from mmslr.media import open_frames
from tests.corpora.trees import put, snapshot
from tests.media.numbered import numbers, picture, write_numbered

PACK = ('--pack', '--workers', 1)


def test_a_packed_clip_is_cut_cropped_and_resized(prepare, tmp_path):
    lab = tmp_path / 'lab'
    bordered = lambda n: np.pad(picture(n), ((16, 16), (32, 0), (0, 0)))  # noqa: E731
    write_numbered(lab / 'long.mpg', 100, 'mpeg2video', draw=bordered)
    np.save(lab / 'long.npy', np.arange(200).repeat(2).reshape(200, 1, 2))
    manifest = put(
        lab / 'manifest.csv',
        'id,video,depth,pose,layout,fps,gloss,start,end,box,topic\n'
        '../../up,long.mpg,long.mpg,long.npy,points:xy,50,A,1,1.4,32 16 96 64,rain\n'
        'gone,gone.mp4,,,,,B,1,2\n',
    )
    before = snapshot(lab)
    clip, gone = prepare('manifest', manifest, *PACK, '--size', 40, '--allow-missing').values()
    assert (clip.start, clip.end, clip.box, clip.extra) == (None, None, None, {'topic': 'rain'})
    for path in (clip.video, clip.depth):
        frames = list(open_frames(path, 'decord').stream())
        assert numbers(frames) == list(range(25, 35)) and frames[0].shape == (40, 60, 3)
        assert path.resolve().parent.parent == tmp_path / 'out'
    assert (np.load(clip.pose)[:, 0, 0].tolist(), clip.fps) == (list(range(50, 70)), 50)
    assert (gone.video, gone.start) == (lab / 'gone.mp4', 1)
    assert snapshot(lab) == before


def test_packing_resumes_and_notices_a_change(prepare, tmp_path):
    (tmp_path / 'a').mkdir()
    for number in range(3):
        Image.fromarray(picture(number)).save(tmp_path / f'a/{number}.png')
    put(tmp_path / 'b.mp4', 'not a video')
    manifest = put(tmp_path / 'manifest.csv', 'id,video,gloss\na,a,A\nb,b.mp4,B\n')
    flags = (*PACK, '--fps', 30, '--size', '48x48')
    prepare('manifest', manifest, *flags, status=2)
    assert 'clip "b" (row 3)' in prepare.output and not (tmp_path / 'out/manifest.csv').exists()
    [kept] = (tmp_path / 'out/video').iterdir()
    written = kept.stat().st_mtime_ns

    write_numbered(tmp_path / 'b.mp4', 5)
    clips = prepare('manifest', manifest, *flags)
    assert (clips['a'].video, kept.stat().st_mtime_ns) == (kept, written)
    assert open_frames(kept).timeline.fps == 30

    Image.fromarray(picture(9)).save(tmp_path / 'a/1.png')
    frames = open_frames(prepare('manifest', manifest, *flags)['a'].video).read([0, 1, 2])
    assert numbers(frames) == [0, 9, 2] and frames.shape == (3, 48, 48, 3)


def test_packing_keeps_the_true_shape_and_mends_its_own_damaged_file(prepare, tmp_path):
    write_numbered(tmp_path / 'a.mp4', 5)
    rows = 'wide,a.mp4,A,,\nboth,a.mp4,A,0 0 32 64,0.8\nsquare,a.mp4,A,0 0 64 64,\n'
    manifest = put(tmp_path / 'manifest.csv', f'id,video,gloss,box,pixel_aspect\n{rows}')
    video = prepare('manifest', manifest, *PACK, '--size', '48x48')['wide'].video
    whole = video.read_bytes()
    video.write_bytes(whole[:900] + bytes(9) + whole[909:])
    clips = prepare('manifest', manifest, *PACK, '--size', '48x48').values()
    assert [clip.pixel_aspect for clip in clips] == [1.5, 0.4, None]
    assert video.read_bytes() == whole


def test_a_manifest_is_never_packed_over_itself(tmp_path, capsys):
    manifest = put(tmp_path / 'manifest.csv', 'id,video,gloss\na,a.mp4,A\n')
    assert main(['prepare', 'manifest', str(manifest), '--pack', '--out', str(tmp_path)]) == 2
    assert 'is an input, and would be lost' in capsys.readouterr().err
