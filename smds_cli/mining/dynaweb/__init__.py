"""DynaWeb (Nasraoui, Rojas and Cardona): profiles that evolve from batch to batch."""
