# The textbook network with nothing added. Give it a corpus with --data.
kind: compose
vocabulary:
  kind: word
  fold_prompts: false
model:
  hidden_size: 512
  attention: dot
  directions: sum
  dropout: 0.1
  tie_embeddings: false
  normalize: false
  spelling_buckets: 0
  bigrams: 0
  mentions: false
  copying: false
  pooling: false
training:
  batch_size: 64
  optimizer: adam
  learning_rate: 0.001
  weight_decay: 0
  weight_dropout: 0
  softmax: exact
  learn_every_pair: false
  prompt_noise: 0
  adversarial: 0
  nonsense_prompts: 0
  empty_prompts: 0
decoding:
  strategy: greedy
