"""Takes training steps with one of TRL's trainers on an export, as it is.

Usage: train.py dpo|reward|sft MODEL EXPORT OUTPUT. Writes {"steps", "loss", "replies"} to OUTPUT/result.json, where
replies are the texts that DPO takes for the chosen completions. A reward model is saved in OUTPUT.
"""

import json
import sys
from pathlib import Path

import trl
from datasets import load_dataset

kind, model, export, output = sys.argv[1:]
trainer_type, config_type = {
    "dpo": (trl.DPOTrainer, trl.DPOConfig),
    "reward": (trl.RewardTrainer, trl.RewardConfig),
    "sft": (trl.SFTTrainer, trl.SFTConfig),
}[kind]
config = config_type(
    output_dir=output,
    max_steps=4 if kind == "reward" else 1,
    per_device_train_batch_size=2,
    use_cpu=True,
    bf16=False,
    gradient_checkpointing=False,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
pairs = load_dataset("json", data_files=export, split="train", cache_dir=str(Path(output) / "cache"))
trainer = trainer_type(model=model, args=config, train_dataset=pairs)
trained = trainer.train()
replies = [trainer.processing_class.decode(row["chosen_ids"], skip_special_tokens=True) for row in trainer.train_dataset] if kind == "dpo" else []
if kind == "reward":
    trainer.save_model(output)
(Path(output) / "result.json").write_text(json.dumps({"steps": trained.global_step, "loss": trained.training_loss, "replies": replies}))
