"""Stands in for SMPLer-X. It holds its caller to the contract, and copies ``../prepared``."""

import argparse
import os
import shutil
from pathlib import Path

from PIL import Image

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument('--num_gpus', required=True, choices=['1'])
parser.add_argument('--pretrained_model', required=True, choices=['smpler_x_h32'])
parser.add_argument('--agora_benchmark', required=True, choices=['agora_model'])
parser.add_argument('--start', required=True, choices=['1'])
parser.add_argument('--end', required=True, type=int)
for flag in ('--exp_name', '--img_path', '--output_folder'):
    parser.add_argument(flag, required=True, type=Path)
for flag in ('--save_mesh', '--show_verts'):
    parser.add_argument(flag, required=True, action='store_true')
args = parser.parse_args()

assert Path.cwd().name == 'main' and 'WORLD_SIZE' not in os.environ
frames = sorted(args.img_path.iterdir())
assert [path.name for path in frames] == [f'{n:06d}.jpg' for n in range(1, args.end + 1)]
assert {Image.open(path).format for path in frames} == {'JPEG'}
shutil.copytree('../prepared', args.output_folder)
Path('..', f'{args.exp_name}_20240101', 'code').mkdir(parents=True, exist_ok=True)
