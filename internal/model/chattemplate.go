package model

// ChatTemplate is the Jinja program with which transformers turns a model's conversations into prompts.
type ChatTemplate struct {
	// File is where it was found.
	File   string
	Source string
	// Tokens holds the special tokens that it may name, under keys such as "eos_token".
	Tokens map[string]string
	// Err is set, in place of Source, if the file holds no template that could be used. That spoils nothing else of a model.
	Err error
}
