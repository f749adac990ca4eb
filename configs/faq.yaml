# A bot that answers a set of questions, and says so when it does not know.
# The sample is model-written. Give your own with --data; several wordings of each question help most.
data:
  train: ../data/faq-sample.csv
decoding:
  fallback: Sorry, I don't have an answer to that. Could you put it another way?
