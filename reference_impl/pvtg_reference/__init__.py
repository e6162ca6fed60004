"""PVTG and the published baselines. They plug into pvtg_bench as any outside method would."""
