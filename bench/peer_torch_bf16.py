"""Times the step of peer_torch under PyTorch's automatic mixed precision, in bfloat16."""

from bench import peer_torch

if __name__ == "__main__":
    peer_torch.main(bf16=True)
