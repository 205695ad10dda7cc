# One machine with eight GPUs. For another number, pass --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"
num_machines: 1
num_processes: 8
gpu_ids: all
use_cpu: false
