"""What every burst goes through before a method sees it: checks, alignment and levelling.

All but `stuck_pixels` work on small copies of the shots, in linear light.
"""
