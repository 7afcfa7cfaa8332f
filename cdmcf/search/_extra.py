"""The libraries of the extra `video`, imported when they are first needed."""

from functools import partial

from cdmcf._core import errors

require = partial(
    errors.require,
    extra="video",
    purpose="indexing videos, or searching them for new words or images,",
)
