"""From a problem's trees to its Gram rows, its generator and the facts that its assumptions give."""
