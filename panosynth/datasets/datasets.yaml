# Every dataset that panosynth reads from files. docs/datasets.md explains each key, and how to
# describe your own in a file like this one.

matterport3d:
  about: Matterport3D as rendered for Pano3D, which M3PT used
  url: https://vcl3d.github.io/Pano3D/download/
  advice: &raw_matterport >-
    The original Matterport3D download (undistorted_depth_images/*_d0_0.png) holds no panoramic
    depth. Get the Pano3D release for `matterport3d`, or stitch it for `matterport3d-stitched`.
  layouts:
    - rgb: "{building}/{view}_spherical_1_emission_center_0.png"
      depth: "{building}/{view}_spherical_1_depth_center_0.exr"
      scene: "matterport3d/{building}"
  fields:
    # Not a Gibson scene, which is a capitalised word and may lie in the same download.
    building: '(?!(?-i:(?:[A-Z][a-z]+){1,2})/)[0-9a-z]{11}'
  skip: &filmic "*_filmic*"
  # A rendering camera can stand inside the furniture.
  encoding: &rendered_metres {plausible: [0.001, 1000]}
  camera: equirectangular
  size: 512x256
  max_depth: 10
  splits:
    val: &matterport_val [
      2azQ1b91cZZ, 8194nk5LbLH, EU6Fwq7SyZv, QUCTc6BB5sX, TbHJrupSAjP, X7HyMhZNoso, Z6MFQCViBuw,
      oLBMNvg9in8, pLe4wQe7qrG, x8F5xyUWy9e, zsNo4HB9uLZ]
    test: &matterport_test [
      2t7WUuJeko7, 5ZKStnWn8Zo, ARNzJeq3xxb, RPmz2sHmrrY, UwV83HsGsw3, Vt2qJdWjCF2, WYY7iVyf5p8,
      YFuZgdQ5vWj, YVUC4YcDtcY, fzynW3qQPVF, gYvKGZ5eRqb, gxdoqLR6rwA, jtcxE69GiFV, pa4otMbVnkk,
      q9vSo1VnCiC, rqfALeAoiTq, wc2JMjhGNzB, yqstnuAEVhm]
  expected: {train: 5636, val: 744, test: 1527}

matterport3d-stitched:
  about: Matterport3D's sensor depth, stitched into panoramas by UniFuse's script or its like
  url: https://github.com/alibaba/UniFuse-Unidirectional-Fusion
  advice: *raw_matterport
  layouts:
    - rgb: # UniFuse, Elite360D, SliceNet
        - "{building}/(pano_skybox_color|matterport_skybox_images)/{view}.(jpg|png)"
        - "{building}/{view}_color.png"
      depth:
        - "{building}/(pano_depth|undistorted_depth_images)/{view}.png"
        - "{building}/{view}_depth.png"
      scene: "matterport3d/{building}"
    - rgb: "{building}/{name}/color.jpg" # BiFuse
      depth: "{building}/{name}/depth.npy"
      scene: "matterport3d/{building}"
      encoding: {hole: 0.01}
    - rgb: "{building}/{name}(_|-|.|)rgb.(png|jpg)" # HoHoNet, 360monodepth
      depth: "{building}/{name}(_|-|.|)depth.(exr|dpt)"
      scene: "matterport3d/{building}"
      encoding: {}
    - rgb: "{view}_color.png" # SliceNet, in one folder
      depth: "{view}_depth.png"
  fields: {building: "[0-9a-z]{11}", view: "[0-9a-f]{32}"}
  encoding: {scale: 4000}
  camera: equirectangular
  size: 512x256
  max_depth: 10
  splits: {val: *matterport_val, test: *matterport_test}
  expected: {train: 7829, val: 957, test: 2014}

stanford2d3d:
  about: Stanford 2D-3D-S panoramas, fold 1
  url: https://github.com/alexsax/2D-3D-Semantics
  layouts:
    - rgb: "area_{area}(/pano|)(/rgb|/rgb_|)/camera(__|_){view}(__|_)frame_equirectangular_domain*_rgb.png"
      depth: &stanford_depth "camera(__|_){view}(__|_)frame_equirectangular_domain*_depth.png"
      id: "camera_{view}"
      scene: "stanford2d3d/area_{area}"
    - rgb: "camera(__|_){view}(__|_)frame_equirectangular_domain*_rgb.png"
      depth: *stanford_depth
      id: "camera_{view}"
  fields: {area: "[1-6][ab]?"}
  skip: "area_*/(data|raw|3d)"
  encoding: {scale: 512}
  camera: equirectangular
  size: 512x256
  max_depth: 10
  scenes: {area_5a: area_5, area_5b: area_5}
  splits: {test: area_5}
  expected: {train: 1040, test: 373}

3d60:
  about: 3D60's centre views of Matterport3D and Stanford2D3D, without SunCG, as M3PT used them
  url: https://vcl3d.github.io/3D60/
  advice: The Right and Up viewpoints and SunCG are left out.
  layouts:
    - rgb: "{view}_{mesh}1_color_0_{viewpoint}_0.0.png"
      depth: "{view}_{mesh}1_depth_0_{viewpoint}_0.0.exr"
      id: "{view}_{mesh}1_{viewpoint}"
      scene: "matterport3d/{mesh}"
    - rgb: "{view}_area_{area}1_color_0_{viewpoint}_0.0.png"
      depth: "{view}_area_{area}1_depth_0_{viewpoint}_0.0.exr"
      id: "{view}_area_{area}1_{viewpoint}"
      scene: "stanford2d3d/area_{area}"
  fields: {view: '\d+', mesh: "[0-9a-f]{32}", area: "[1-6][ab]?", viewpoint: Left_Down}
  # The eccv18 lists also name turned copies, which loaders make on the fly.
  skip: [SunCG, "*_(90|180|270).0.png"]
  encoding: *rendered_metres
  camera: equirectangular
  size: 512x256
  max_depth: 10
  # 3D60 names a Matterport3D building by its mesh: <building>/matterport_mesh/<mesh>/.
  scenes: {
    area_5a: area_5, area_5b: area_5,
    bed1a77d92d64f5cbbaaae4feed64ec1: 17DRP5sb8fy, b94039b4eb8947bdb9ff5719d9173eae: 1LXtFkjw3qL,
    2e84c97e728d46babd3270f4e1a0ae3a: 1pXnuDYAj8r, 04eb2788768d40a38d35d876a02e9624: 29hnd4uzFmX,
    0c334eaabb844eaaad049cbbb2e0a4f2: 2n8kARJN3HM, 9c6b166997ae486f96d011c1de0b3427: 5LpN3gDmAk7,
    d7a2911178dd48e89d6a23afb09cbc11: 5q7pvUzZiYa, da8b0a1818094c3590080b6fbcc5d161: 759xd9YjKW5,
    f04f5cfeb7f34d03a05e6a62fe5bd572: 7y3sRwLe3Va, 2fe17a1527c5496ba74a942d442147ab: 82sE5b5pLXE,
    caef338e1683434ba3a471ead89008cc: 8WUmhLawc2A, 85cef4a4c3c244479c56e56d9a723ad2: B6ByNegPMKs,
    0b414c5246f64cc3a1f71251e28eb07d: D7G3Y4RVNrH, 9f4011217225489ead8fff22ff0b1e15: D7N2EKCX4Sj,
    e996abcc45ad411fa7f406025fcf2a63: E9uDoFAP3SH, 1bfc8a70a5a048b28425bdc93f15539c: EDJbREhghzL,
    387b4cca2ac3488da561a13d0b2561f2: GdvgFV5R1Z5, ead4af2db2b44bc08477dee83ce9b1e1: HxpKQynjfin,
    698437e8ee11434d86a39226e4bd97b7: JF19kD82Mey, 7b285021f3114c4cb66675cbd139cd17: JeFG25nYj2p,
    a1c9e2f1618b46bf9c6d9ffee64ad5da: JmbYfDe2QKZ, 22ea79f774cd4381b6fd9700495e7162: PX4nDJXEHrG,
    80997e9c2f234974bc7227adcceec83d: Pm6F8kyY3z2, a253d4a0a2af436e848e57af525a6133: PuKPg4mmafe,
    6c53b7897e774853845a0086306880d7: S9hNv5qa7GM, 7e39d733f3134410949894d49d072a39: SN83YJsR3w2,
    ef342b3b24fb413b97bff722de0acb23: ULsKaCPVFJR, b9116f2d4e0a44178d14fe804de4e518: Uxmj2M2itWa,
    04d3f2105168491db767ad1fe7bc39df: V2XKFyX4ASd, 2e7560fb87394e69bfe7462470cff2cd: VFuaQ6m2Qom,
    579e0103ce5b4823a6276f2a943e0576: VLzqgDo317F, 886ece56bf7e436e8d5365cbfec29a44: VVfe2KiqLaN,
    8caaade0a587493ca329937a41be44fc: Vvot9Ly1tCj, ce4dcbb88c474cc1a0d1a3768062ec5d: VzqfbhrpDEA,
    a74d64d3f8d94500816467e5d936db10: XcA2TqTSSAj, e399b36ee7c94d8886179197335aebb0: YmJkqBEsHnH,
    c391c42c70d84a7abe10263925a03acc: ZMojNkEp431, 8d41b897141546e5a209d39bd7fbd449: aayBHfsNo7d,
    65a6bb9bce044fa8bc0c1865820930be: ac26ZMwG7aT, 1f638a3819a544669350d1d56688aad3: b8cTxDM8gDG,
    f46e2dd75698487ba7838224d9acf3a1: cV4RVeZvu5T, fbf6d32ff0e044e88355076d502e160b: dhjEzFoUFzH,
    e2ed48cedbd04eb1b33b935df4d78911: e9zR4mvMWw7, 975b8a35009841e6aaec4a0124a3e2ff: gTV8FGcVJC9,
    cc84e75d262344ed8ade6f0e086cc6a0: gZ6f7yhEvPG, 0656f1bc96024777a6247e601a2131ed: i5noydFURQK,
    cd658a17893f455198018c3f37b3b4a9: jh4fc5c5qoQ, eb00de2714da4edba8fcd867924c2a27: kEZ7cmS4wCh,
    edb61af9bebd428aa21a59c4b2597b20: mJXqzFtmKg4, ae48a43f548144fb8e82c32d4b64148e: p5wJjkQkbXX,
    bdf5a25b5dc14e85ba3c70b3cb0635eb: pRbA3pwrgk9, 022cea327b744abe87758faf883425da: qoiz87JEwZ2,
    ec72ed7d211541abbdf96faee1d049e3: r1Q1Z4BcV1o, b24264da8ac84505872a0cbebdc0ea0d: r47D5H71a5s,
    d2974dbf53904bb0a907b4b1de0c177b: rPc6DW4iMge, b2f1bf0a0de54856b1d9c8816633c0bb: s8pcmisQ38h,
    ef3600fd356e4df3afe10e6e382e5f18: sKLMLpTHeUy, 59e3dc4b2b5848b6a55eb9bc98a42f43: sT4fr6TAbpF,
    602971d3594745e6b1ae71d0a1c6fde6: uNb9QFRL6hY, b693ef1b45de41a6a51bdbf5ee631907: ur6pFq6Qu1A,
    e9510fcbae554d6cb8136a7274521ff3: vyrNrziPKCB, 7812e14df5e746388ff6cfe8b043950a: 2azQ1b91cZZ,
    9266ab00ab6744348efa7afe13b3db9f: 8194nk5LbLH, f9aeabd92a05469badd3c6324dc35a55: EU6Fwq7SyZv,
    0685d2c5313948bd94e920b5b9e1a7b2: QUCTc6BB5sX, 9f2deaf4cf954d7aa43ce5dc70e7abbe: TbHJrupSAjP,
    e0166dba74ee42fd80fccc26fe3f02c8: X7HyMhZNoso, a2577698031844e7a5982c8ee0fecdeb: Z6MFQCViBuw,
    bd8722e710f14c949259a02ae1a51dee: oLBMNvg9in8, eef1d4cc7acb4e2db42b22a2177e7236: pLe4wQe7qrG,
    2aa12c3747f948b8bf9df281ec784627: x8F5xyUWy9e, a641c3f4647545a2a4f5c50f5f5fbb57: zsNo4HB9uLZ,
    ed1e790a785e4b74b895e41682b2ae88: 2t7WUuJeko7, 2797de2c1a00404faa63b1c722809d0c: 5ZKStnWn8Zo,
    a48996e5b4d64ddca7ebae1e8058bb75: ARNzJeq3xxb, 3086b4adcdf0410380493d08fa18185d: RPmz2sHmrrY,
    0151156dd8254b07a241a2ffaf0451d4: UwV83HsGsw3, 95d83883728b4cf089a7338117dafda0: Vt2qJdWjCF2,
    ef0f394cf59549f2a46b3df2a8ba4620: WYY7iVyf5p8, d4f8bb56230e4695860deffe751adf20: YFuZgdQ5vWj,
    e440fec9930c40f780cc2dc1bae19799: YVUC4YcDtcY, 3e02d80e4b4048abb1befdf84ede89d6: fzynW3qQPVF,
    331000ad2a204322916c92f197fbe6cb: gYvKGZ5eRqb, 3f6062eeed474a6691e1116032b09fc7: gxdoqLR6rwA,
    6cbebf6c7e6647edabb53546e5200c5c: jtcxE69GiFV, 0b724f78b3c04feeb3e744945517073d: pa4otMbVnkk,
    0b217f59904d4bdf85d35da2cab96347: q9vSo1VnCiC, 380914818d0f4dfa88035fe57f994130: rqfALeAoiTq,
    fa5f164b48f043c6b2b0bb9e8631a482: wc2JMjhGNzB, 72e0512c082d4895b68c82b35884ff98: yqstnuAEVhm}
  splits:
    val: [area_3, *matterport_val]
    test: [area_5, *matterport_test]
  expected: {train: 6669, val: 906, test: 1831}

gibson:
  about: GibsonV2 as rendered for Pano3D. Full is for training; tiny, medium and fullplus for test
  url: https://vcl3d.github.io/Pano3D/download/
  layouts:
    - rgb: "{scene}/{view}_spherical_1_emission_center_0.png"
      scene: "gibson/{scene}"
      depth: &gibson_depth "{scene}/{view}_spherical_1_depth_center_0.exr"
  fields: {scene: "(?-i:(?:[A-Z][a-z]+){1,2})"}
  skip: *filmic
  encoding: *rendered_metres
  camera: equirectangular
  size: 512x256
  max_depth: 10
  splits:
    test: [
      # tiny
      Allensville, Beechwood, Benevolence, Coffeen, Collierville, Corozal, Cosmos, Darden, Forkland,
      Hanson, Hiteman, Ihlen, Klickitat, Lakeville, Leonardo, Lindenwood, Markleeville, Marstons,
      McDade, Merom, Mifflinburg, Muleshoe, Newfields, Noxapater, Onaga, Pinesdale, Pomaria,
      Ranchester, Shelbyville, Stockman, Tolstoy, Uvalda, Wainscott, Wiconisco, Woodbine,
      # medium
      Adairsville, Airport, Albertville, Anaheim, Ancor, Andover, Annona, Arkansaw, Athens,
      Bautista, Bohemia, Bonesteel, Browntown, Byers, Castor, Cauthron, Chilhowie, Clairton,
      Cochranton, Cottonport, Couderay, Cousins, Darrtown, Donaldson, Duarte, Eagan, Edson,
      Frankfort, German, Globe, Goodfield, Goodwine, Goodyear, Gravelly, Hainesburg, Helton,
      Highspire, Hildebran, Hillsdale, Hominy, Hordville, Hortense, Irvine, Kemblesville, Kobuk,
      Losantville, Lynchburg, Maida, Marland, Martinville, Maugansville, Micanopy, Musicks,
      Natural, Neibert, Neshkoro, Newcomb, Nuevo, Oyens, Pablo, Pamelia, Parole, Pearce, Pittsburg,
      Poipu, Potterville, Readsboro, Rockport, Rosser, Sands, Scioto, Shelbiana, Silas, Soldier,
      Southfield, Springerville, Stilwell, Sugarville, Sunshine, Sussex, Sweatman, Swisshome,
      Swormville, Thrall, Tilghmanton, Timberon, Tokeland, Touhy, Tyler, Victorville, Waipahu,
      Wando, Westfield, Willow, Wilseyville, Winooski, Wyldwood,
      # fullplus
      Ackermanville, Akiak, Aldrich, Azusa, Barahona, Bellemeade, Bowmore, Country, Crugers,
      Darnestown, Deatsville, Edgemere, Elmira, Elton, Gratz, Greigsville, Grigston, Hitchland,
      Hurley, Idanha, Kingfisher, Kirksville, Kirwin, Kronborg, Lathrup, Laupahoehoe, Liddieville,
      Lindberg, Lovilia, Maguayo, McCloud, Mentmore, Merchantville, Milaca, Milford, Norvelt,
      Ogilvie, Portola, Redbank, Rough, Seeley, Sharon, Silva, Siren, Sisters, Tallmadge, Terrell,
      Upham, Whiteriver]
  expected: {train: 21203, test: 12161}

gibson-filmic:
  extends: gibson
  about: Pano3D's re-toned colour for Gibson tiny and fullplus, with the plain parts' depth
  layouts:
    - rgb: "*_filmic*/{scene}/{view}_spherical_1_emission_center_0.png"
      scene: "gibson/{scene}"
      depth: *gibson_depth
  skip: []
  expected: {test: 6024}

structured3d:
  about: Structured3D's rendered panoramas, fully furnished and in raw light
  url: https://github.com/bertjiazheng/Structured3D
  layouts:
    - rgb: "{scene}/2D_rendering/{room}/panorama/{furniture}/rgb_{light}light.png"
      depth: "{scene}/2D_rendering/{room}/panorama/{furniture}/depth.png"
      scene: "structured3d/{scene}"
  fields: {scene: 'scene_\d{5}', furniture: full, light: raw}
  skip: "2D_rendering/*/perspective"
  encoding: {scale: 1000, plausible: [0.001, 1000]}
  camera: equirectangular
  size: 512x256
  max_depth: 10
  splits:
    val: ["scene_03[01]??", "scene_032[0-4]?"]
    test: ["scene_032[5-9]?", "scene_03[34]??"]
  expected: {train: 18361, val: 1776, test: 1697}

kitti:
  about: KITTI depth completion. val is the 1,000 selected frames, and val-full their whole drives
  url: https://www.cvlibs.net/datasets/kitti/eval_depth.php?benchmark=depth_completion
  advice: Colour and calibration are not in the depth archives. They come from KITTI raw.
  layouts:
    - rgb: "{date}_drive_{drive}_sync/image_0{camera}/data/{frame}.(png|jpg)"
      depth: "{date}_drive_{drive}_sync/proj_depth/groundtruth/image_0{camera}/{frame}.png"
      sparse: "{date}_drive_{drive}_sync/proj_depth/velodyne_raw/image_0{camera}/{frame}.png"
      intrinsics:
        - "{date}_drive_{drive}_sync/calib_cam_to_cam.txt"
        - "{date}/calib_cam_to_cam.txt"
      intrinsics_key: "P_rect_0{camera}"
      id: "{date}_drive_{drive}/image_0{camera}/{frame}"
      scene: "kitti/{date}_drive_{drive}"
    - rgb: "image/{date}_drive_{drive}_sync_image_{frame}_image_0{camera}.png"
      depth: "{date}_drive_{drive}_sync_groundtruth_depth_{frame}_image_0{camera}.png"
      sparse: "{date}_drive_{drive}_sync_velodyne_raw_{frame}_image_0{camera}.png"
      intrinsics: "{date}_drive_{drive}_sync_image_{frame}_image_0{camera}.txt"
      id: "selection/{date}_drive_{drive}/image_0{camera}/{frame}"
      scene: "kitti/{date}_drive_{drive}"
      split: val
    - rgb: "test_depth_completion_anonymous/image/{frame}.png"
      sparse: "test_depth_completion_anonymous/velodyne_raw/{frame}.png"
      intrinsics: "test_depth_completion_anonymous/intrinsics/{frame}.txt"
      id: "anonymous/{frame}"
      scene: kitti/anonymous
      split: test
  fields: {date: '\d{4}_\d\d_\d\d', drive: '\d{4}', camera: "[23]", frame: '\d{10}'}
  skip: "*_sync/(image_00|image_01|oxts|velodyne_points)"
  spare_colour: true
  encoding: {scale: 256}
  camera: pinhole
  crop: {size: 1216x352, keep: bottom}
  max_depth: 90
  splits:
    val-full: [
      2011_09_26_drive_0002, 2011_09_26_drive_0005, 2011_09_26_drive_0013, 2011_09_26_drive_0020,
      2011_09_26_drive_0023, 2011_09_26_drive_0036, 2011_09_26_drive_0079, 2011_09_26_drive_0095,
      2011_09_26_drive_0113, 2011_09_28_drive_0037, 2011_09_29_drive_0026, 2011_09_30_drive_0016,
      2011_10_03_drive_0047]
  expected: {train: 85898, val: 1000, val-full: 6852, test: 1000}

nyuv2:
  about: NYU Depth v2 in sparse-to-dense's HDF5 form, whose val folder is the test set
  url: https://github.com/fangchangma/sparse-to-dense.pytorch
  advice: For NYUv2 as PNG files, use the dataset `folder` with --depth-scale 1000 and --intrinsics.
  layouts:
    - rgb: &nyu_test "official/0{labelled}.h5"
      depth: *nyu_test
      id: "official/0{labelled}"
      scene: "nyuv2/labelled-{labelled}"
      split: test
    - rgb: &nyu_train "{scene}/{frame}.h5"
      depth: *nyu_train
      scene: "nyuv2/{scene}"
  fields: {labelled: '\d{4}', frame: '\d{5}'}
  intrinsics: [518.858, 519.470, 325.582, 253.736]
  intrinsics_size: 640x480
  # The same pixels as halving to 320x240 and then cropping to 304x228.
  crop: &nyu_crop {share: 0.95}
  size: 304x228
  max_depth: 10
  patterns: "uniform:points=500"
  expected: {train: 47584, test: 654}

tofdc:
  about: TOFDC's phone time-of-flight frames, in the layout of its TOFDSR edition
  url: https://yanzq95.github.io/projectpage/TOFDC/index.html
  layouts:
    - rgb: "{split}/RGB/{name}_rgb_crop.png"
      depth: "{split}/GT/{name}_tgv_gt_crop.png"
      sparse: "{split}/LR_Filled/{name}_depth_crop_fill.png"
      id: "{name}"
      scene: "tofdc/{name}"
  fields: {split: train|test}
  encoding: {scale: 1000}
  sparse_is_raster: true
  intrinsics: [396.9825, 398.3018, 254.8772, 195.7754]
  intrinsics_size: 512x384
  size: 512x384
  max_depth: 10
  expected: {train: 9999, test: 560}

sunrgbd:
  about: SUN RGB-D under NYUv2's protocol. All is for test, except the frames taken from NYUv2
  url: https://rgbd.cs.princeton.edu/
  layouts:
    - rgb: "NYU{labelled}/image/*.jpg"
      depth: "NYU{labelled}/depth_bfx/*.png"
      sparse: "NYU{labelled}/depth/*.png"
      intrinsics: "NYU{labelled}/intrinsics.txt"
      id: "kv1/NYUdata/NYU{labelled}"
      scene: "nyuv2/labelled-{labelled}"
    - rgb: "{sensor}/{place}/image/*.jpg"
      depth: "{sensor}/{place}/depth_bfx/*.png"
      sparse: "{sensor}/{place}/depth/*.png"
      intrinsics: "{sensor}/{place}/intrinsics.txt"
      scene: "sunrgbd/{sensor}/{place}"
    - rgb: "{frame}/image/*.jpg"
      depth: "{frame}/depth_bfx/*.png"
      sparse: "{frame}/depth/*.png"
      intrinsics: "{frame}/intrinsics.txt"
      scene: "sunrgbd/{frame}"
  fields: {sensor: kv1|kv2|realsense|xtion, place: ".+", labelled: '\d{4}'}
  skip: "(fullres|annotation*|extrinsics)"
  encoding: {scale: 1000, rotate_bits: 3}
  camera: pinhole
  crop: *nyu_crop
  size: 304x228
  max_depth: 10
  patterns: ["uniform:points=500", measured]
  splits: {train: "nyuv2/*", test: "*"}
  expected: {train: 1449, test: 8886}

folder:
  about: Your own captures, paired by parallel folders or by words in their names
  advice: >-
    Name files like 1_rgb.jpg, 1_depth.png and 1_sparse.png, or put them in folders like rgb/,
    depth/ and sparse/. For other names, give a YAML file in place of `folder`, with a line like
    layouts: {rgb: "{name}.jpg", depth: "{name}_d.png"}
