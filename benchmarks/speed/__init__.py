"""What a plan, an update and a message cost. Run these on an idle computer."""
