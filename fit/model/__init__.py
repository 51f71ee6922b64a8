"""One model of one star, made of parts: a layout of parameters, and terms of data, signals and noise."""
