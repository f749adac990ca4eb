"""Files in, dialogues out. `formats` lists the readers; `findings` is what each one yields."""
