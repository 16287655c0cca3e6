"""Every form of model behind one interface, and the two baselines."""
