"""What every burst goes through before a method sees it: checks, alignment and levelling.

All work on small copies of the shots, in linear light.
"""
