"""Records and sentences about mistakes, doubtful labels and two models' differences."""
