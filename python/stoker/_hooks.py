"""The callbacks through which the packer reports to Python."""

from stoker._library import CData, ffi, printable, text
from stoker._progress import Progress


class Hooks:
    """Puts callbacks into pack options. Pack inside a `with` block on it.

    An exception can't pass through C. One from a callback, such as Ctrl-C, cancels the packing, and
    is raised at the block's end.
    """

    def __init__(self, options: CData, progress: Progress) -> None:
        self.splits: list[str] = []  # the folders in `out`, where "" stands for `out` itself
        self.stored_bytes = 0  # in all of them
        self.options, self.progress = options, progress
        self.shows_counts = True
        self._raised: list[BaseException] = []
        self._callbacks = (
            ffi.callback(ffi.typeof(options.progress), self._update, error=1, onerror=self._keep),
            ffi.callback(ffi.typeof(options.warn), self._warn, onerror=self._keep),
            ffi.callback(ffi.typeof(options.done), self._note_split, onerror=self._keep),
        )
        options.progress, options.warn, options.done = self._callbacks

    def _keep(self, _type: object, exception: BaseException, _traceback: object) -> None:
        self._raised.append(exception)

    def _update(self, _context: CData, counts: CData) -> bool:
        if self.shows_counts:
            self.progress.update(counts)
        return bool(self._raised)

    def _warn(self, _context: CData, message: CData) -> None:
        self.progress.warn(printable(message))

    def _note_split(self, _context: CData, split: CData, counts: CData) -> None:
        self.splits.append(text(split))
        self.stored_bytes += counts.stored_bytes

    def __enter__(self) -> None:
        pass

    def __exit__(self, exception_type: object, *_details: object) -> None:
        self.progress.finish(succeeded=exception_type is None)
        if self._raised:
            raise self._raised[0] from None
