"""What the workbench does to a project: add a sheet, train and fill, and write the sheet out."""
