"""The HTTP protocols of Honcho, Hindsight and ExoMind, translated onto operations. Imported only when switched on."""
