"""Saves what transformers gives for a prompt: its ids, the logits in float32, and the tokens of a greedy search.

Usage: reference.py FOLDER PROMPT COUNT OUT.safetensors
"""
import sys

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

folder, prompt, count, out = sys.argv[1:]
model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
ids = AutoTokenizer.from_pretrained(folder)(prompt, return_tensors="pt").input_ids
with torch.no_grad():
    logits = model(ids).logits
    tokens = model.generate(ids, do_sample=False, max_new_tokens=int(count), eos_token_id=None, pad_token_id=0)
save_file({"ids": ids[0], "logits": logits[0], "greedy": tokens[0, ids.shape[1] :].contiguous()}, out)
