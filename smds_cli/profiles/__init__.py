"""DynaWeb (Nasraoui, Rojas and Cardona): visitor profiles evolved from batch to batch."""
