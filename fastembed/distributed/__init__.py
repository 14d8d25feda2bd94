"""Training on several machines, through a `dask.distributed` client."""

from fastembed.distributed.cluster import ClusterCorpus

__all__ = ["ClusterCorpus"]
