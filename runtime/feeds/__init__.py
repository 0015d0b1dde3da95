"""From files to input tensors, and from output tensors to answers: what `armlet run` is made of."""
