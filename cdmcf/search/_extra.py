"""The libraries of the extra `video`, imported when they are first needed."""

from functools import partial

from cdmcf import _checks

require = partial(_checks.require, extra="video", purpose="indexing videos")
