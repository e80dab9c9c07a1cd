mod rule_verdicts;
