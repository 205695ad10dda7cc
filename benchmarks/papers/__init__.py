"""The experiments of the papers that symneural builds on."""
