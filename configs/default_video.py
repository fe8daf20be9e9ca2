"""The default for a folder or list of videos: skeletons, appearance and motion, with fitted weights."""

streams = dict(
    skeleton="recipe_pose.py",
    appearance="recipe_appearance.py",
    # The same flow twice, so that the data decides whether left, right and position matter.
    motion=dict(_base_="recipe_motion.py", model=dict(backbone=dict(views=[0]))),
    direction=dict(_base_="recipe_motion.py", model=dict(backbone=dict(views=[1, 2]))),
)
fusion = dict(type="FittedProduct")
