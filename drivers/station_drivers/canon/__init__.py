"""Canon EOS bodies, through libgphoto2."""
