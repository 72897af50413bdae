"""Every public function and command against its floor: `python -m bench.calls`."""
