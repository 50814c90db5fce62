"""How the default is fitted: a survey, voters in bags, joint fits, and the weighing of them all."""
