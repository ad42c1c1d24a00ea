"""The output folder: stages, storage, reruns and parallel work."""
