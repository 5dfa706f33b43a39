"""Audio in: files, pipes and microphones, all as blocks of mono float32 at 16 kHz."""
