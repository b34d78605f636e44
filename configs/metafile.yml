# The index that MIM searches. It lists no results or weights: mmslr has not been trained on these
# corpora.
Collections:
  - Name: CanonSLR
    README: README.md
  - Name: VSTEnsemble
    README: docs/reproducing.md
  - Name: Peers
    README: docs/reproducing.md
Models:
  - Name: canonslr_pt14mv
    In Collection: CanonSLR
    Config: configs/canonslr_pt14mv.py
  - Name: canonslr_cslmv
    In Collection: CanonSLR
    Config: configs/canonslr_cslmv.py
  - Name: swin_small_rgb_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_small_rgb_mm_wlauslan.py
  - Name: swin_base_rgb_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_base_rgb_mm_wlauslan.py
  - Name: swin_large_rgb_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_large_rgb_mm_wlauslan.py
  - Name: swin_small_depth_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_small_depth_mm_wlauslan.py
  - Name: swin_base_depth_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_base_depth_mm_wlauslan.py
  - Name: swin_large_depth_mm_wlauslan
    In Collection: VSTEnsemble
    Config: configs/isolated/swin_large_depth_mm_wlauslan.py
  - Name: smkd
    In Collection: Peers
    Config: configs/peers/smkd.py
  - Name: vac
    In Collection: Peers
    Config: configs/peers/vac.py
  - Name: sen
    In Collection: Peers
    Config: configs/peers/sen.py
  - Name: corrnet
    In Collection: Peers
    Config: configs/peers/corrnet.py
  - Name: signgraph
    In Collection: Peers
    Config: configs/peers/signgraph.py
  - Name: mska
    In Collection: Peers
    Config: configs/peers/mska.py
  - Name: mmtlb
    In Collection: Peers
    Config: configs/peers/mmtlb.py
  - Name: c2slr
    In Collection: Peers
    Config: configs/peers/c2slr.py
  - Name: hste
    In Collection: Peers
    Config: configs/peers/hste.py
