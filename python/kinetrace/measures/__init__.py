"""What is measured in a video: a meter for each kind of feature.

Worker processes import this package, so it stays clear of scikit-learn, which is slow to load.
"""
