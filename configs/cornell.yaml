# Film dialogue from the Cornell Movie-Dialogs Corpus (Danescu-Niculescu-Mizil and Lee 2011).
# Point it at your copy with --data: the raw files, ConvoKit's folder, or either one's .zip.
kind: conversation
data:
  train: ../corpora/cornell
  encoding: cp1252  # of the raw files as published; a copy in UTF-8 is refused until this says so
  context_turns: 3
  download_from: https://www.cs.cornell.edu/~cristian/Cornell_Movie-Dialogs_Corpus.html
training:
  max_minutes: 10
decoding:
  max_tokens: 40
