"""Finding the body: pictures to landmarks, and landmarks to a motion."""
