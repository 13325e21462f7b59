"""The default light-field method: follow the motion, then unmix the codes along each trajectory."""
