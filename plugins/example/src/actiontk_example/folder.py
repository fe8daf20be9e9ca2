"""A linear head on bone vectors, for a folder of .arm files with a subfolder for each class."""

_base_ = ["recipe_features"]
dataset = dict(type="ClipFolder")
extractor = dict(type="ExampleExtractor")
model = dict(loss=dict(type="ExampleLoss"))
train_dataloader = dict(sampler=None)  # The loss makes up for rare classes, so they are not also drawn more.
test_evaluator = dict(type="ExampleMetric")
